"""What routes ask for: who is calling, which library, and values within bounds."""

from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from pydantic import BaseModel, ConfigDict, Field

from caselight.domain.errors import NotFoundError
from caselight.library import Library
from caselight.server.accounts import Accounts
from caselight.server.room import Room
from caselight.store.accounts import Account, Role
from caselight.store.store import Store

_LARGEST_ID = 2**53

Id = Annotated[int, Path(ge=1, le=_LARGEST_ID)]
Number = Annotated[int, Field(ge=0, le=_LARGEST_ID)]
Page = Annotated[int, Field(ge=0, le=10**6, description="Counted from 0.")]
Line = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=20_000)]


class Body(BaseModel):
    """A misspelt key is an error, not a change that silently does not happen."""

    model_config = ConfigDict(extra="forbid")


async def _user(request: Request) -> Account:
    account: Account = request.state.account
    return account


async def _administrator(account: Annotated[Account, Depends(_user)]) -> Account:
    if account.role != Role.ADMINISTRATOR:
        raise HTTPException(403, "Only an administrator can do this.")
    return account


async def _accounts(request: Request) -> Accounts:
    accounts: Accounts = request.app.state.accounts
    return accounts


async def _rooms(request: Request) -> dict[str, Room]:
    rooms: dict[str, Room] = request.app.state.rooms
    return rooms


async def _room(library: str, request: Request) -> Room:
    rooms = await _rooms(request)
    if library not in rooms:
        raise NotFoundError("No library of that name is served here.")
    return rooms[library]


async def _library(
    room: Annotated[Room, Depends(_room)], user: Annotated[Account, Depends(_user)]
) -> Library:
    return room.library.acting_as(user.name)


async def _store(
    room: Annotated[Room, Depends(_room)], user: Annotated[Account, Depends(_user)]
) -> Store:
    return room.store.acting_as(user.name)


User = Annotated[Account, Depends(_user)]
Administrator = Annotated[Account, Depends(_administrator)]
AllAccounts = Annotated[Accounts, Depends(_accounts)]
AllRooms = Annotated[dict[str, Room], Depends(_rooms)]
InRoom = Annotated[Room, Depends(_room)]
Verbs = Annotated[Library, Depends(_library)]
"""Every change goes through these, in the user's name."""
Viewed = Annotated[Store, Depends(_store)]
"""What the pages show is read from this, and logged in the user's name."""
