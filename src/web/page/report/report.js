// A report, as the supply of the views.

import { REPORT_DAMAGE, ReportBlocks } from "./blocks.js";
import { ReportTake } from "./take.js";

/**
 * Reads the page's own document, once it has sent the event "report", or one from a DOMParser. Throws if the index
 * is not whole. The counts of bins() are NaN for a moment, and known by the time that `damage` settles.
 * @param {Document} root
 * @returns {ReportFile}
 */
export function readReport(root) {
	/** @type {StoredReport} */
	const stored = JSON.parse(root.getElementById("report")?.textContent ?? "");
	const blocks = new ReportBlocks(root);
	const takes = stored.takes.map((take) => new ReportTake(take, blocks));
	const checks = Promise.all([blocks.isWhole(), ...takes.map((take) => take.pyramid.ready)]);
	return {
		takes,
		comparison: stored.comparison,
		damage: checks.then((results) => (results.every(Boolean) ? "" : REPORT_DAMAGE)),
	};
}
