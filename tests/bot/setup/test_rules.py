import pytest

from bot.approvals.policy import terms_of
from bot.setup.rules import Facts, Rule
from bot.setup.timers import parse_wait, show_wait

SMALL = Rule(tool="refund", args={"amount": {"under": 20}}, quorum=0)
LARGE = Rule(tool="refund", args={"amount": {"over": 100}}, quorum=2)


@pytest.mark.parametrize(
    ("amount", "people"),
    [
        (5, 0),
        ("5", 0),
        (20, 1),
        (100, 1),
        (100.01, 2),
        ("250", 2),
        ("lots", 2),
        (None, 2),
        (float("nan"), 2),
        (True, 2),
    ],
)
def test_an_amount_that_cannot_be_read_takes_the_stricter_rule(amount, people):
    terms = terms_of(("U0A", "U0B"), 1, [SMALL, LARGE], Facts("refund", {"amount": amount}))
    assert max(need.quorum for need in terms.needs) == people
    assert bool(terms.waived_by) == (people == 0)


def test_mail_always_needs_a_person():
    terms = terms_of(("U0A",), 1, [Rule(tool="write_email", quorum=0)], Facts("write_email", mailbox="a@acme.example"))
    assert [need.quorum for need in terms.needs] == [1]


def test_a_rule_about_recipients_never_lowers_the_count():
    facts = Facts("write_email", mailbox="a@acme.example", recipients=("x@acme.example",))
    terms = terms_of(("U0A", "U0B"), 2, [Rule(domain="acme.example")], facts)
    assert max(need.quorum for need in terms.needs) == 2


@pytest.mark.parametrize(
    ("recipient", "applies"),
    [("a@bücher.example", True), ("a@eu.xn--bcher-kva.example", True), ("a@notbücher.example", False)],
)
def test_a_domain_covers_its_subdomains_in_either_spelling(recipient, applies):
    assert Rule(domain="@Bücher.example").applies_to(Facts("write_email", recipients=(recipient,))) == applies


def test_a_typed_rule_names_what_it_does_not_understand():
    typed = Rule.parse("new-recipient approver=U0A approvers=S0B,U0C quorum=2 name='Strangers in Cc'")
    assert typed == Rule(new_recipient=True, approvers=["U0A", "S0B", "U0C"], quorum=2, name="Strangers in Cc")
    with pytest.raises(ValueError, match="“colour=red” is not part of a rule"):
        Rule.parse("colour=red")


@pytest.mark.parametrize(("typed", "shown"), [("90s", "90s"), ("1h 30 min", "90m"), ("2 Days", "2d"), ("off", "")])
def test_waits_are_read_as_people_type_them(typed, shown):
    assert show_wait(parse_wait(typed)) == shown


@pytest.mark.parametrize("typed", ["soon", "5", "-1h", "2 months", "9999d"])
def test_an_unclear_wait_is_refused(typed):
    with pytest.raises(ValueError, match=r"length of time|between"):
        parse_wait(typed)


def test_a_rule_about_writing_mail_covers_forwarding_it():
    assert Rule(tool="write_email").applies_to(Facts("forward_email"))
    assert not Rule(tool="forward_email").applies_to(Facts("write_email"))
