"""Where problems come from: arrays, tables, NIST files and the gallery."""
