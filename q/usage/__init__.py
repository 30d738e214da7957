"""The token counts of model requests: their log, their prices and their totals."""
