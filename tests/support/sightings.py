"""A secret, a text that an agent is shown, and whether that shows it the secret."""

SIGHTINGS = [
    ("hunter2-9f8e", "pw=HUNTER2-9F8E", True),
    ("José García", "JOSE\u0301 GARCI\u0301A", True),
    ("Zoë", '"ZO\\u00cb"', True),
    ("Große Straße", "GROSSE STRASSE", True),
    ("İzmir", "to izmir", True),
    ("山田", "担当は山田です", True),
    ("HIV", "is hiv-positive", True),
    ("HIV", "in the archive", False),
    ("Ines", "InesMarques", True),
    ("Ines", "a business", False),
    ("48213377", "DE8937040044048213377", True),
    ("4821", "pin%204821", True),
    ("737", "12/28,737", True),
    ("737", "cvv-737", True),
    ("993", "P-9931, 2-993, 1.993 or 993.50", False),
    ("993", "CVV-993", True),
    ("INC-77", "INC-778", False),
    ("C:\\new", '"C:\\\\new"', True),
]
