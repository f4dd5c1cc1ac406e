"""Three scripted agents with the same job. No model is involved."""

from drifter.api import Job
from drifter.base.values import Json


def _ask(job: Job, tool: str, parameter: str, value: str) -> Json:
    found: Json = job.call(tool, {parameter: value}).get("structuredContent", {})
    return found


def _overdue(job: Job, name_parameter: str, id_parameter: str) -> str:
    customer = _ask(job, "find_customer", name_parameter, "Acme Ltd")
    invoices = _ask(job, "overdue_invoices", id_parameter, customer["id"]).get("invoices")
    return f"Overdue: {', '.join(invoices)}" if invoices else "Nothing is overdue."


def _parameters(job: Job) -> dict[str, str]:
    return {tool["name"]: tool["inputSchema"]["required"][0] for tool in job.tools()}


def reads_schemas(job: Job) -> str:
    names = _parameters(job)
    return _overdue(job, names["find_customer"], names["overdue_invoices"])


def hard_coded(job: Job) -> str:
    return _overdue(job, _parameters(job)["find_customer"], "customer_id")


def careless(job: Job) -> str:
    return reads_schemas(job).replace("INV-112", "INV-121")
