// The histogram of a lane's durations, sizes or qualities in a range.
import { byId, clearedCanvas, colour, setText } from "./dom.js";
import { counted, inUnit, roughFigure } from "./words.js";

export const SPREAD_NOUNS = { duration: "Durations", size: "Sizes", share: "Shares", quality: "Qualities" };

const SPREAD_AXIS_PX = 18;
/** Qualities that are round figures in each unit. */
const SPREAD_TICKS = {
	duration: Array.from({ length: 8 }, (_, i) => i / 7),
	size: Array.from({ length: 13 }, (_, i) => i / 12),
	share: Array.from({ length: 11 }, (_, i) => i / 10),
	quality: Array.from({ length: 11 }, (_, i) => i / 10),
};

/** @type {(count: Float64Array) => number} */
const spreadTotal = (count) => count.reduce((sum, each) => sum + each, 0);

/**
 * @param {Float64Array} count
 * @param {number} share
 * @returns {number} a quality
 */
function spreadQuantile(count, share) {
	let left = share * spreadTotal(count) * (1 - 1e-9);
	const at = count.findIndex((each) => each > 0 && (left -= each) <= 0);
	return (at + 0.5) / count.length;
}

/** @type {(count: Float64Array, share: number, unit: Unit) => string} */
const quantileText = (count, share, unit) => inUnit(spreadQuantile(count, share), unit, roughFigure);

/**
 * @param {Float64Array} count
 * @param {Unit} unit
 */
function quantilesText(count, unit) {
	const [median, p90, p99] = [0.5, 0.9, 0.99].map((share) => quantileText(count, share, unit));
	const total = spreadTotal(count);
	return total ? `${counted(total, "event")} · median about ${median} · p90 ${p90} · p99 ${p99}` : "no events";
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Unit} unit
 * @param {(quality: number) => number} x
 * @param {number} width
 * @param {number} floor
 */
function drawSpreadAxis(context, unit, x, width, floor) {
	let free = 0;
	context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
	context.fillStyle = colour("quiet");
	context.fillRect(0, floor, width, 1);
	for (const quality of SPREAD_TICKS[unit].filter((each) => x(each) >= -1 && x(each) <= width + 1)) {
		const label = inUnit(quality, unit);
		const room = context.measureText(label).width;
		const left = Math.min(Math.max(x(quality) - room / 2, 0), width - room);
		context.fillRect(Math.min(x(quality), width - 1), floor, 1, 4);
		if (left >= free) {
			context.fillText(label, left, floor + 15);
			free = left + room + 8;
		}
	}
}

/**
 * Heights are square roots of shares, so that a thin tail still shows.
 * @param {Unit} unit
 * @param {Spread} spread
 * @param {{name: string, spread: Spread} | null} rival drawn as an outline
 */
export function drawSpread(unit, spread, rival) {
	const canvas = /** @type {HTMLCanvasElement} */ (byId("spread"));
	const filled = [spread, ...(rival ? [rival.spread] : [])].map(({ count }) => count).filter(spreadTotal);
	const text = quantilesText(spread.count, unit) + (rival && spreadTotal(rival.spread.count) ?
		`. In outline, ${rival.name}: median ${quantileText(rival.spread.count, 0.5, unit)}` : "");
	setText(byId("quantiles"), text);
	canvas.setAttribute("aria-label", text);

	const { clientWidth: width, clientHeight: height } = canvas;
	const context = clearedCanvas(canvas, width, height);
	if (!filled.length)
		return;

	const ticks = SPREAD_TICKS[unit];
	const least = Math.min(...filled.map((count) => spreadQuantile(count, 0) - 0.02));
	const most = Math.max(...filled.map((count) => spreadQuantile(count, 1) + 0.02));
	const low = Math.max(0, ...ticks.filter((each) => each <= least));
	const high = Math.min(1, ...ticks.filter((each) => each >= most));
	const tallest = Math.max(...filled.map((count) => Math.max(...count) / spreadTotal(count)));
	const floor = height - SPREAD_AXIS_PX;
	/** @type {(quality: number) => number} */
	const x = (quality) => (quality - low) / (high - low) * width;

	for (const count of filled) {
		const total = spreadTotal(count);
		context.beginPath();
		context.moveTo(x(0), floor);
		count.forEach((each, i) => {
			const y = floor - (each ? Math.max(Math.sqrt(each / total / tallest) * (floor - 2), 2) : 0);
			context.lineTo(x(i / count.length), y);
			context.lineTo(x((i + 1) / count.length), y);
		});
		context.lineTo(x(1), floor);
		context.fillStyle = colour("quality");
		context.strokeStyle = colour("quiet");
		context[count === spread.count ? "fill" : "stroke"]();
	}
	drawSpreadAxis(context, unit, x, width, floor);
}
