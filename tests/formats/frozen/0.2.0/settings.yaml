version: 1
theme: light
ascii: false
bell: true
