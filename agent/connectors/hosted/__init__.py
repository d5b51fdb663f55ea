"""What Google and Microsoft have in common: sign-in, tokens, REST calls and polling."""
