// Starts the page: as a report if data follows it in the file, and otherwise live.
import { openLive } from "./live/live.js";
import { readReport } from "./report/report.js";
import { byId, darkScheme, setText } from "./view/dom.js";
import { FindingView } from "./view/finding.js";
import { takeGestures } from "./view/gestures.js";
import { ChangesView, IncidentsView } from "./view/incidents.js";
import { InspectorView } from "./view/inspector.js";
import { takeKeys } from "./view/keys.js";
import { LanesView } from "./view/lanes.js";
import { LiveBar } from "./view/live_bar.js";
import { MixerView } from "./view/mixer.js";
import { RulerView } from "./view/ruler.js";
import { SoundsView } from "./view/sounds.js";
import { PageState } from "./view/state.js";
import { TransportView } from "./view/transport.js";

/**
 * @param {PageState} state
 * @param {Comparison | null} comparison
 */
function startViews(state, comparison) {
	const { live } = state;
	const lanes = new LanesView(state);
	const mixer = live && new MixerView(state, live);
	state.views = [
		...(live ? [new LiveBar(state, live)] : []),
		new FindingView(state, comparison),
		new TransportView(state),
		...(comparison ? [new ChangesView(state, comparison)] : []),
		new IncidentsView(state),
		new SoundsView(state, (effect) => mixer?.controlsOf(effect) ?? []),
		...(mixer ? [mixer] : []),
		new InspectorView(state),
		new RulerView(state),
		lanes,
	];
	takeGestures(state);
	takeKeys(state, lanes);
	new ResizeObserver(() => state.changed()).observe(byId("lanes"));
	darkScheme.addEventListener("change", () => state.changed());
	document.body.classList.toggle("live", Boolean(live));
	document.body.classList.toggle("comparison", Boolean(comparison));
	document.body.dataset.ready = "";
	state.draw();
}

function startReport() {
	const { takes, comparison, damage } = readReport(document);
	const state = new PageState(takes, null);
	const causes = comparison?.causes ?? state.take.incidents[0]?.causes ?? [];
	state.showChanges(causes, causes[0]);
	startViews(state, comparison);
	damage.then((sentence) => setText(byId("alarm"), sentence));
}

document.addEventListener("report", startReport, { once: true });
document.addEventListener("DOMContentLoaded", () => {
	if ("ready" in document.body.dataset)
		return;
	if (byId("report") || !location.protocol.startsWith("http")) {
		setText(byId("finding"), "This report cannot be shown.");
		setText(byId("facts"), "");
		setText(byId("alarm"), "The file was cut short. Copy it again, or make it anew with “earshot report”.");
		return;
	}

	const live = openLive();
	startViews(new PageState([live.take], live), null);
});
