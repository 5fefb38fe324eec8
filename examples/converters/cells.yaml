cells:
  - id: export|{{format}}
    matrix: {format: [docx, odt, epub, pptx, xlsx, png, pdf, wheel, sdist]}
    exec: {args: ["{{format}}"]}
    expect: {status: 0}
    timeout_secs: 120
