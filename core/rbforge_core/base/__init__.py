"""What every other package needs: errors, limits, files, time and safe display of text."""
