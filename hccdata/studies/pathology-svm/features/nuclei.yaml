# A row per nucleus, with 81 measurements of its size, shape, intensity and texture.
extractor: nuclei
