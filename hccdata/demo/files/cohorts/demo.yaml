# SYNTHETIC patients, written by `hccdata demo`. They support no clinical claim.
site: Synthetic
synthetic: true
clinical:
  - file: synthetic/clinical.csv
    patient_id: patient_id
    variables:
      age: age
      sex: sex
      afp: {column: afp, unit: ng/mL}
      albumin: {column: albumin, unit: g/L}
      bilirubin: {column: bilirubin, unit: µmol/L}
      ggt: {column: ggt, unit: U/L}
      alt: {column: alt, unit: U/L}
      ast: {column: ast, unit: U/L}
      dcp: {column: dcp, unit: mAU/mL}
      hbsag: hbsag
      tumor_size: {column: tumor_size, unit: mm}
      tumor_count: tumor_count
      macrovascular_invasion: macrovascular_invasion
      extrahepatic_spread: extrahepatic_spread
      treatment: treatment
      grade: grade
    outcomes:
      recurrence: {time: rfs_months, unit: months, event: recurred}
      mvi: {event: mvi}
images: [synthetic/images.csv]
slides: [synthetic/slides.csv]
rois: {area_mm2: 0.01, tumor: 3, non_tumor: 2}  # by default 0.25, 20 and 10
