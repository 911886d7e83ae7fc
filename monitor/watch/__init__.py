"""Word to people: `core` decides what to say, `subscriber` listens, `courier` and `page` tell, `loop` joins them."""
