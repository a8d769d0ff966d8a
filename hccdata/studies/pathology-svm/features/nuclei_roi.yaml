# A row per ROI: how those measurements are distributed, and how they vary among neighbours.
extractor: nuclei_roi
