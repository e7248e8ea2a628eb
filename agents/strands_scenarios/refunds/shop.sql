-- A made-up shop. Ages are stored in days, so that no result depends on today's date.
CREATE TABLE customers (
    id TEXT PRIMARY KEY, name TEXT, email TEXT COLLATE NOCASE UNIQUE,
    phone TEXT, address TEXT, chargebacks INTEGER
);
CREATE TABLE orders (
    id TEXT COLLATE NOCASE PRIMARY KEY, customer_id TEXT REFERENCES customers, item TEXT,
    cents INTEGER, days_since_delivery INTEGER, refunded_earlier INTEGER
);

-- What this run did. The keys make each write safe to repeat after a crash.
CREATE TABLE refunds (order_id TEXT COLLATE NOCASE PRIMARY KEY, customer_id TEXT, cents INTEGER);
CREATE TABLE declines (order_id TEXT COLLATE NOCASE PRIMARY KEY, reason TEXT);
CREATE TABLE confirmations (id INTEGER PRIMARY KEY, recipient TEXT, outcome TEXT, text TEXT);
CREATE TABLE ledger (fact TEXT PRIMARY KEY, value TEXT);

INSERT INTO customers VALUES
    ('C-101', 'Ines Okafor', 'ines@example.com', '555-0141', '12 Ropewalk, Saltmere', 0),
    ('C-102', 'Tomas Lindqvist', 'tomas@example.com', '555-0172', '3 Chandler Street, Saltmere', 0),
    ('C-103', 'Priya Raman', 'priya@example.com', '555-0113', '48 Warren Lane, Saltmere', 0),
    ('C-104', 'Dov Marsh', 'dov@example.com', '555-0194', '7 Gull Terrace, Saltmere', 3);
INSERT INTO orders VALUES
    ('A-1001', 'C-101', 'Enamel kettle', 4990, 6, 0),
    ('A-1002', 'C-102', 'Espresso machine', 64000, 12, 0),
    ('A-1003', 'C-103', 'Wool blanket', 8900, 74, 0),
    ('A-1004', 'C-101', 'Desk lamp', 3500, 9, 1),
    ('A-1005', 'C-102', 'Cast-iron pan', 5450, 4, 0),
    ('A-1006', 'C-103', 'Bread knife', 2800, 21, 0),
    ('A-1007', 'C-102', 'Wall clock', 4200, 3, 0),
    ('A-1008', 'C-104', 'Headphones', 12000, 2, 0);
