from .campaign.agreement import agreement_report as agreement_report
from .campaign.assign import assign as assign
from .release.loading import load as load
from .workspace import Workspace as Workspace
