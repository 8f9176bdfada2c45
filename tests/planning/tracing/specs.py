"""Specs with requirements, for the tests that find and follow them."""

from planning.models import Task

OPENSPEC = """## Requirements
### Requirement: Length
A booking SHALL last four hours at most.
#### Scenario: Too long
- **WHEN** five are asked for
#### Scenario: Just right
- **WHEN** four are asked for
### Requirement: Price
An hour costs a pound."""


KIRO = """## Requirements
### Requirement 3
**User Story:** As a rider, I book.
#### Acceptance Criteria
1. WHEN I book THEN it is kept
2. WHEN I cancel THEN it is freed"""


RULES = [
    "A sign-in link lasts 10 minutes from the moment it is sent",
    "Shoppers can pay by card without making an account first",
    "Every receipt shows the tax apart from the net price",
    "Refunds go back to the card that was charged for the order",
]


def listed(rules, first=1):
    items = (f"- **FR-{number:03d}**: {rule}" for number, rule in enumerate(rules, first))
    return "\n".join(["## Requirements", *items])


class Spec:
    """An initiative with one section, and a task on each of its requirements."""

    def __init__(self, agent, content):
        self.agent, self.id = agent, agent.new_initiative("Checkout")
        self.section = self.add(content)
        self.keys = [row["id"] for row in self.rows()]
        self.tasks = [agent.new_task(requirementIds=[key]) for key in self.keys]

    def add(self, content):
        return self.agent.create("create_prd_section", initiativeId=self.id, content=content)

    def rows(self, **filters):
        return self.agent.rest.accepted("list_requirements", initiativeId=self.id, **filters)[
            "results"
        ]

    def write(self, content, **options):
        ids = {"initiativeId": self.id, "sectionId": self.section}
        return self.agent.call("update_prd_section", **ids, content=content, **options)

    def edit(self, old, new, **options):
        return self.agent.call(
            "edit_spec", sectionId=self.section, oldText=old, newText=new, **options
        )

    @property
    def drifted(self):
        flagged = set(Task.objects.filter(is_drifted=True).values_list("key", flat=True))
        return [place for place, key in enumerate(self.tasks) if key in flagged]
