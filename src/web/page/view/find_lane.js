// Which lane a change is about, and which lane of one run is which of another.

/** @type {(source: string) => string} */
const programOf = (source) => source.slice(source.indexOf("/") + 1);

/** @type {((source: string) => string)[]} */
const SOURCE_LIKENESSES = [(source) => source, programOf, (source) => programOf(source).replace(/\d+/g, ""), () => ""];

/**
 * The closest lane there is. Hosts and process numbers differ from run to run, so a source is found by its name, then
 * by its program, then as the only one, wherever that leaves no doubt.
 * @param {Take} take
 * @param {{type: string, source: string, detail: string | null}} wanted
 * @returns {Lane | undefined}
 */
export function findLane(take, { type, source, detail }) {
	const ofType = take.types.find((lane) => lane.type === type);
	if (!ofType || !source)
		return ofType;
	for (const likeness of SOURCE_LIKENESSES) {
		const alike = ofType.children.filter((lane) => likeness(lane.source) === likeness(source));
		if (alike.length === 1)
			return alike[0].children.find((lane) => lane.detail === detail) ?? alike[0];
	}
	return ofType;
}

/**
 * @param {Take | undefined} take
 * @param {Lane} lane of another take
 */
export function partnerLane(take, lane) {
	const found = take && findLane(take, lane);
	return found?.level === lane.level ? found : undefined;
}

/** @type {(lane: Lane, change: Change) => boolean} whether the change is of this lane, or of one inside it */
export const laneHolds = (lane, { type, source, detail }) => lane.type === type &&
	(!lane.source || source === lane.source || source === "*" || source === `*/${programOf(lane.source)}`) &&
	(!lane.detail || lane.detail === detail);
