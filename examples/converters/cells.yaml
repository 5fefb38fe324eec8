cells:
  - id: export|{{format}}
    matrix: {format: [docx, odt, epub, pptx, xlsx, png, pdf, wheel, sdist]}
    exec: {args: ["{{format}}"]}
    timeout_secs: 120
