services:
  default: {args: ["{{port}}"]}
