"""The local models behind the built-in plugins. `training/` rebuilds the weights."""

from pathlib import Path

from stare_memory.models import MINILM, Encoder

WEIGHTS = Path(__file__).parent / "weights"

READER = Encoder(
    MINILM.repo,
    MINILM.revision,
    max_tokens=128,
    adapter=WEIGHTS / "reader.safetensors",
    quantized="by token",
)
READER_OUTPUTS = (
    *("episodic_kind", "semantic_kind", "procedural_kind"),
    *("significance", "urgency", "asymmetry", "episodic", "positive", "negative"),
    *("commitment", "claim", "failure", "correction", "foreign"),
)

SCREEN = Encoder(
    MINILM.repo,
    MINILM.revision,
    max_tokens=128,
    adapter=WEIGHTS / "screen.safetensors",
    quantized="by token",
)

JUDGE = Encoder(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    max_tokens=128,
    adapter=WEIGHTS / "judge.safetensors",
    quantized="by token",
)
JUDGE_OUTPUTS = ("kept", "replaced", "partial", "same")

RERANKER = Encoder(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    max_tokens=256,
    pooling="classifier",
    quantized="by token",
)
