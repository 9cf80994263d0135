// Sets of times, as lists of spans that are in order and apart.

/** Shorter spans come only from rounding. */
const SPAN_SLACK_S = 1e-6;

/**
 * @param {LiveSpan[]} spans
 * @param {number} from
 * @param {number} to
 * @returns {LiveSpan[]}
 */
export function spansWithin(spans, from, to) {
	return spans
		.map((span) => ({ from: Math.max(span.from, from), to: Math.min(span.to, to) }))
		.filter((span) => span.to - span.from > SPAN_SLACK_S);
}

/**
 * @param {LiveSpan[]} spans
 * @param {LiveSpan[]} others
 */
export function spansWithout(spans, others) {
	return others.reduce(
		(left, other) => [...spansWithin(left, -Infinity, other.from), ...spansWithin(left, other.to, Infinity)],
		spans,
	);
}

/**
 * @param {LiveSpan[]} spans
 * @param {number} from
 * @param {number} to
 * @returns {LiveSpan[]}
 */
export function spansWith(spans, from, to) {
	if (to <= from) return spans;
	const before = spans.filter((span) => span.to < from - SPAN_SLACK_S);
	const after = spans.filter((span) => span.from > to + SPAN_SLACK_S);
	const touched = spans.slice(before.length, spans.length - after.length);
	const joined = { from: Math.min(from, touched[0]?.from ?? from), to: Math.max(to, touched.at(-1)?.to ?? to) };
	return [...before, joined, ...after];
}
