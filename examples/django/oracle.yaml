binaries:
  django4: {command: ["{{root}}/django-4.2/bin/python"], pin: ["{{root}}/django-4.2/.complete"]}
  django5: {command: ["{{root}}/django-5.2/bin/python"], pin: ["{{root}}/django-5.2/.complete"]}
services:
  default:
    args: [wallet.py, "{{port}}"]
    files: {wallet.py: {from: fixtures/wallet.py}}
    env: {RATES_URL: "{{mock}}"}
    ignore_files: [wallet.db]
    effects:
      expenses: {run: [python3, -S, -c, "import sqlite3; print(*sqlite3.connect('wallet.db').execute('select * from wallet_expense'))"]}
mock:
  routes:
    - {path: "/rates/{{currency}}", json: {rate: 0.9}}
