"""A mailbox's key to its index. Words become keyed hashes, and references to mail are encrypted.

The hashes still show how often a term occurs, so an index is deleted with its mailbox and not just left locked.
"""

import secrets
from hashlib import blake2b

from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from store.indexes import Index
from store.vault import Vault


def new_key(vault: Vault) -> bytes:
    return vault.seal({"hashing": secrets.token_hex(32), "cipher": secrets.token_hex(32)})


class Key:
    def __init__(self, vault: Vault, index: Index) -> None:
        keys = vault.open(index.key)
        self._hashing = bytes.fromhex(keys["hashing"])
        # SIV always encrypts a text the same way, so Postgres can tell whether it knows a reference.
        self._cipher = AESSIV(bytes.fromhex(keys["cipher"]))

    def term(self, word: str) -> int:
        return self._hash(word, 4)

    def circle(self, address_or_domain: str) -> int:
        """The term for a person or a company. No word has a space in it, so none can be mistaken for this."""
        return self.term(f"with {address_or_domain.lower()}")

    def name(self, id: str) -> int:
        """A number for a Message-ID or a fingerprint."""
        return self._hash(id, 8)

    def seal(self, reference: str) -> bytes:
        return self._cipher.encrypt(reference.encode(errors="surrogatepass"), None)

    def open(self, sealed: bytes) -> str:
        return self._cipher.decrypt(sealed, None).decode(errors="surrogatepass")

    def _hash(self, text: str, size: int) -> int:
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=size, key=self._hashing).digest()
        return int.from_bytes(digest, signed=True)
