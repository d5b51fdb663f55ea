-- When a desk's expiry was last introduced or shortened. A card that was already waiting counts from then.
ALTER TABLE desks ADD COLUMN expiry_since timestamptz;
