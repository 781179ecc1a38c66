"""One line gives a LangChain agent memory across conversations."""

from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel

from stare_langchain import StareMiddleware


class ShowPrompt(SimpleChatModel):
    """Stands in for your model, and answers with its system prompt."""

    @property
    def _llm_type(self) -> str:
        return "show-prompt"

    def _call(self, messages: list, *args: object, **kwargs: object) -> str:
        return messages[0].text


with TemporaryDirectory() as folder:
    agent = create_agent(ShowPrompt(), middleware=[StareMiddleware(folder)])  # the one line

    for text in ["I live in Leeds.", "I live in Porto now.", "Where do I live?"]:
        result = agent.invoke({"messages": text}, {"configurable": {"user_id": "ann"}})
    print(result["messages"][-1].text)
