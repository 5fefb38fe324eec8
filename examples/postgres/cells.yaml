cells:
  - {id: shop|stock, http: {path: /stock}}
  - {id: shop|buy, http: {method: POST, path: /buy/fig}}
