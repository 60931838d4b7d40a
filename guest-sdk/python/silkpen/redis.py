"""The Redis connections that the config names. Each call takes effect at once, and repeats if the page does."""

import math
from datetime import timedelta
from decimal import Decimal
from typing import Any, cast

from componentize_py_types import Err
from wit_world.imports import redis

Argument = str | bytes | int | float | Decimal
Life = float | timedelta


class RedisError(Exception):
    """A command was refused, or Redis gave an error or no answer."""


class Redis:
    """The connection of that name under `[redis]`. Each method sends the command that it is named after."""

    def __init__(self, name: str) -> None:
        known = redis.connections()
        if name not in known:
            fix = f"the known ones are {', '.join(known)}" if known else "name one under [redis] in the spider's config"
            raise RedisError(f"no Redis connection is named `{name}`; {fix}")
        self.name = name

    def command(self, name: str, *arguments: Argument, decode: bool = True) -> Any:
        """Any command that the host allows. Gives `None`, an int, text or a flat list; bytes if not `decode`."""
        try:
            reply = redis.call(self.name, name, [_bytes(argument) for argument in arguments])
        except Err as refusal:
            raise RedisError(refusal.value) from None
        if isinstance(reply, redis.Reply_Many):
            return [_read(value, decode) for value in reply.value]
        return _read(reply.value, decode)

    def get(self, key: Argument) -> str | None:
        return cast(str | None, self.command("GET", key))

    def set(self, key: Argument, value: Argument, *, ex: Life | None = None, nx: bool = False) -> bool:
        """Whether it was set. `ex` is its life, and `nx` sets only a key that is free."""
        expiry: list[Argument] = [] if ex is None else ["PX", _milliseconds(ex)]
        return self.command("SET", key, value, *expiry, *(["NX"] if nx else [])) is not None

    def incr(self, key: Argument, amount: int = 1) -> int:
        return int(self.command("INCRBY", key, amount))

    def delete(self, *keys: Argument) -> int:
        return int(self.command("DEL", *keys))

    def exists(self, key: Argument) -> bool:
        return bool(self.command("EXISTS", key))

    def expire(self, key: Argument, life: Life) -> bool:
        return bool(self.command("PEXPIRE", key, _milliseconds(life)))

    def ttl(self, key: Argument) -> float | None:
        """In seconds, or `None` for a key that is missing or doesn't expire."""
        left = int(self.command("PTTL", key))
        return left / 1000 if left >= 0 else None

    def hget(self, key: Argument, field: Argument) -> str | None:
        return cast(str | None, self.command("HGET", key, field))

    def hset(self, key: Argument, field: Argument, value: Argument) -> int:
        return int(self.command("HSET", key, field, value))

    def hdel(self, key: Argument, *fields: Argument) -> int:
        return int(self.command("HDEL", key, *fields))

    def hincrby(self, key: Argument, field: Argument, amount: int = 1) -> int:
        return int(self.command("HINCRBY", key, field, amount))

    def hgetall(self, key: Argument) -> dict[str, str]:
        flat = self.command("HGETALL", key)
        return dict(zip(flat[::2], flat[1::2], strict=True))

    def sadd(self, key: Argument, *members: Argument) -> int:
        return int(self.command("SADD", key, *members))

    def srem(self, key: Argument, *members: Argument) -> int:
        return int(self.command("SREM", key, *members))

    def sismember(self, key: Argument, member: Argument) -> bool:
        return bool(self.command("SISMEMBER", key, member))

    def smembers(self, key: Argument) -> frozenset[str]:
        return frozenset(self.command("SMEMBERS", key))

    def lpush(self, key: Argument, *values: Argument) -> int:
        return int(self.command("LPUSH", key, *values))

    def rpush(self, key: Argument, *values: Argument) -> int:
        return int(self.command("RPUSH", key, *values))

    def lpop(self, key: Argument) -> str | None:
        return cast(str | None, self.command("LPOP", key))

    def rpop(self, key: Argument) -> str | None:
        return cast(str | None, self.command("RPOP", key))

    def lrange(self, key: Argument, first: int, last: int) -> list[str]:
        """Both ends are included, and -1 is the last."""
        return list(self.command("LRANGE", key, first, last))


def _bytes(argument: Argument) -> bytes:
    if isinstance(argument, bool) or not isinstance(argument, Argument):
        raise TypeError(f"Redis takes text, bytes and numbers, not {argument!r}: use json.dumps()")
    return argument if isinstance(argument, bytes) else str(argument).encode()


def _read(value: redis.Value, decode: bool) -> str | bytes | int | None:
    if isinstance(value, redis.Value_Nil):
        return None
    return value.value.decode() if decode and isinstance(value.value, bytes) else value.value


def _milliseconds(life: Life) -> int:
    # Rounded up, because an expiry of 0 deletes the key or is refused.
    return math.ceil((life.total_seconds() if isinstance(life, timedelta) else life) * 1000)
