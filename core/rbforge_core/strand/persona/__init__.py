"""Personas: reading one, checking it, and compiling it into the records that the engine runs on."""
