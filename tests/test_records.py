"""Our dataclass behaves as the standard one with the same options does."""

import copy
import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from smtsem.records import dataclass


@dataclass(frozen=True, slots=True)
class Base:
    number: int
    place: str = field(default="here", kw_only=True, compare=False)


@dataclass(frozen=True, slots=True)
class Derived(Base):
    items: list = field(default_factory=list, hash=False)


@dataclass(eq=False)
class Counter:
    count: int = 0
    twice: int = field(init=False)

    def __post_init__(self):
        self.twice = 2 * self.count


def test_fields_have_their_defaults():
    assert repr(Derived(1)) == "Derived(number=1, place='here', items=[])"
    assert Derived(1).items is not Derived(1).items
    assert Counter(2).twice == 4
    with pytest.raises(TypeError):
        Base(1, "there")


def test_equality_goes_by_class_and_compared_fields():
    assert Base(1) == Base(1, place="there") != Base(2)
    assert Base(1) != Derived(1) != Derived(1, [2])
    assert hash(Derived(1)) == hash(Derived(1, [2]))
    assert Counter() != Counter()


def test_a_frozen_record_is_copied_but_not_changed():
    made = Derived(1, [2], place="there")
    assert repr(pickle.loads(pickle.dumps(made))) == repr(copy.copy(made)) == repr(made)
    assert replace(made, number=3) == Derived(3, [2])
    with pytest.raises(FrozenInstanceError):
        made.number = 3
