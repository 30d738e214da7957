"""The base class of every host whose client may have a terminal."""

from __future__ import annotations

from q.core.host import ClientHost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.permissions import ApprovalReply, ApprovalRequest


class InteractiveHost(ClientHost):
    def request_approval(self, request: ApprovalRequest) -> ApprovalReply | None:
        from q.output.approval_prompt import prompt_for_approval

        return self.run_in_client(prompt_for_approval, request)
