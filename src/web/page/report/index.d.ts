// The block "report", as src/cli/report writes it. Numbers of blocks are those in the ids "block-NUMBER".

interface StoredLevel {
	step: number;
	/** Whether each cell's events lie in one bucket of quality. The only level without is the overview. */
	hasHistograms: boolean;
	/** Bins count from the take's start. Tiles may overlap, and add up. Block -1 was left out. */
	tiles: [firstBin: number, endBin: number, block: number][];
}

interface StoredSound {
	speed: number;
	blocks: number[];
	clips: { effect: string; description: string; blocks: number[] }[];
}

type StoredLane = [parent: number, name: string, count: number, unit: Unit, effect: string];
type StoredFrame = [parent: number, name: string, place: string];

interface StoredTake {
	name: string;
	from: number;
	to: number;
	gaps: { from: number; to: number }[];
	clock: [from: number, offsetMs: number][];
	profile: string;
	what: { incidents: Incident[]; unseen: string[] };
	warnings: string[];
	/** A lane's index is its series, which holds the events that are in none of its children. */
	lanes: StoredLane[];
	levels: StoredLevel[];
	stacks?: { frames: number; levels: StoredLevel[] };
	sound?: StoredSound;
}

interface StoredReport {
	takes: StoredTake[];
	comparison: Comparison | null;
}
