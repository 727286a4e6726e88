"""Accounts and their sign-ins. Passwords and tokens are kept only as hashes."""

import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from caselight.domain.errors import NotFoundError
from caselight.store.room_schema import accounts, sign_ins
from caselight.store.table import Queries


class Role(StrEnum):
    READER = "reader"
    ADMINISTRATOR = "administrator"


@dataclass(frozen=True)
class Account:
    id: int
    name: str
    """It signs reports, so it never changes and is never given to anyone else."""
    role: Role
    disabled: bool


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Accounts(Queries):
    def all(self) -> list[Account]:
        return [
            _account(row) for row in self._db.execute(sa.select(accounts).order_by(accounts.c.key))
        ]

    def get(self, account_id: int) -> Account:
        if row := self._db.execute(sa.select(accounts).where(accounts.c.id == account_id)).first():
            return _account(row)
        raise NotFoundError(f"There is no account {account_id}.")

    def find(self, name: str) -> tuple[Account, str] | None:
        """Returns the account and its password's hash."""
        row = self._db.execute(sa.select(accounts).where(accounts.c.key == name_key(name))).first()
        return (_account(row), row.password_hash) if row else None

    def insert(self, name: str, role: Role, password_hash: str) -> Account:
        row = {"name": name, "key": name_key(name), "role": role, "password_hash": password_hash}
        return self.get(self._db.execute(sa.insert(accounts), {**row, "disabled": False}).lastrowid)

    def update(self, account_id: int, **values: Any) -> None:
        """Changes an account, and signs it out everywhere."""
        self._db.execute(sa.update(accounts).where(accounts.c.id == account_id).values(values))
        self._db.execute(sa.delete(sign_ins).where(sign_ins.c.account_id == account_id))

    def insert_sign_in(self, token_hash: str, account_id: int, at: float) -> None:
        row = {"token_hash": token_hash, "account_id": account_id, "last_active": at}
        self._db.execute(sa.insert(sign_ins), row)

    def find_sign_in(self, token_hash: str) -> tuple[Account, float] | None:
        """Returns the account, and when it was last active."""
        query = sa.select(accounts, sign_ins.c.last_active).join(sign_ins)
        row = self._db.execute(query.where(sign_ins.c.token_hash == token_hash)).first()
        return (_account(row), row.last_active) if row else None

    def touch_sign_in(self, token_hash: str, at: float) -> None:
        self._db.execute(
            sa.update(sign_ins).where(sign_ins.c.token_hash == token_hash).values(last_active=at)
        )

    def delete_sign_in(self, token_hash: str) -> None:
        self._db.execute(sa.delete(sign_ins).where(sign_ins.c.token_hash == token_hash))

    def delete_idle_sign_ins(self, before: float) -> None:
        self._db.execute(sa.delete(sign_ins).where(sign_ins.c.last_active < before))


def _account(row: sa.Row[Any]) -> Account:
    return Account(row.id, row.name, Role(row.role), row.disabled)
