"""Attacks and verdicts in words for a reader who knows the data but not the field."""

from skpriv.audit.checks import Check

ATTACKS = {
    "MembershipInference": (
        "Membership, from the model",
        "Can its predictions show who was in the training data?",
    ),
    "PresenceDisclosure": (
        "Presence",
        "Does a close released row show that a person was in the data?",
    ),
    "DistanceToClosestRecord": (
        "Copying",
        "Are released rows closer to the members than other real rows are?",
    ),
    "DensityDisclosure": ("Isolation", "Do released rows point to one member, or only a few?"),
    "DensityRatioAttack": (
        "Overfitting",
        "Do released rows crowd around the members more than around other people?",
    ),
    "AttributeInference": (
        "Guessing the value",
        "Does knowing some facts about a member help to guess the rest?",
    ),
    "RareValueMatch": ("Rare values", "Does a rare value, such as an exact bill, reveal a member?"),
    "MarginalAttack": ("Counts", "Do the release's counts lean towards the members?"),
    "RefitAttack": (
        "Refitting",
        "Can someone who knows the method and every row tell who was included?",
    ),
    "SinglingOut": ("Singling out", "Does the release give a description that fits one member?"),
    "Linkability": ("Linking", "Does the release join two partial records of one member?"),
    "QuasiIdentifierMatch": (
        "Matching on known facts",
        "Do the quasi-identifiers alone find a member?",
    ),
}

NEXT_STEPS = {
    "pass": "Read what was not tested before you sign.",
    "leak": "Do not release it. Change how it is made, and audit again.",
    "inconclusive": "Do not release it on this evidence. Settle the points above, and audit again.",
    "not tested": "Do not release it on this evidence. Audit it with the members, and the "
    "method or a holdout.",
    "error": "Do not release it on this evidence. Remove the cause above, and audit again.",
}


def title_of(check: Check) -> str:
    """Call a check by its plain name."""
    return ATTACKS.get(check.kind, [check.kind])[0] + check.subject
