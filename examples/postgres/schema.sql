CREATE TABLE stock (item text PRIMARY KEY, cents integer NOT NULL, count integer NOT NULL);
CREATE TABLE invoices (id serial PRIMARY KEY, item text REFERENCES stock, tax_cents integer, at timestamptz DEFAULT now());
INSERT INTO stock VALUES ('fig', 250, 10), ('pear', 100, 10);
