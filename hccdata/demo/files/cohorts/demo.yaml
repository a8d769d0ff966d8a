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
      tumor_size: {column: tumor_size, unit: mm}
    outcomes:
      recurrence: {time: rfs_months, unit: months, event: recurred}
images: [synthetic/images.csv]
