"""A task that tags UPOS and XPOS with one shared encoder."""

from mojiscope.metrics.accuracy import TagAccuracy
from mojiscope.settings.token_model import TokenModelSettings
from mojiscope.tasks.target_fields import TagField
from mojiscope.tasks.token_task import TokenTask


class XposField(TagField):
    """XPOS, with its own key in MISC for probabilities."""

    confidence_key = "XposProb"


class JointTaggerTask(TokenTask[TokenModelSettings]):
    """Joint UPOS and XPOS tagging."""

    presets = frozendict(default=TokenModelSettings(), brief=TokenModelSettings(epochs=2))

    def get_target_fields(self, settings):
        return [TagField("upos", "upos"), XposField("xpos", "xpos")]

    def get_metrics(self, settings):
        return [TagAccuracy("upos", "upos"), TagAccuracy("xpos", "xpos")]
