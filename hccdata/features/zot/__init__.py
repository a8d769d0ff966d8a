"""Local first-order maps of a tumour and its zone of transition, in the arterial and venous phases."""
