// What the views know of their supply, which is a report or a live server.
// Times are seconds into the input or since the server started, as in "earshot what --json".

type Unit = "duration" | "size" | "share" | "quality";

/** A type, one of its sources, or one of that cog's details. The same object for as long as the page is open. */
interface Lane {
	level: "type" | "source" | "detail";
	type: string;
	source: string; // empty for a type
	detail: string; // empty unless it is one
	unit: Unit;
	effect: string; // what it sounds on; for a type, what most of it does; or empty
	count: number; // its events in the whole take
	parent: Lane | null;
	children: Lane[]; // the busiest first
}

/** Bin i starts at from + i * step. The figures are qualities, and mean nothing where count is 0. NaN counts are not known yet. */
interface Bins {
	from: number;
	step: number;
	count: Float64Array;
	mean: Float32Array;
	peak: Float32Array;
}

/** Bucket i counts the events with a quality from i / length up to (i + 1) / length, in the range that it could cover. */
interface Spread {
	from: number;
	to: number;
	count: Float64Array;
}

/** A function and all that it called. The root has no name, and its children are the programs. */
interface Frame {
	name: string;
	place: string; // "file:line", a peer, or empty
	busy: number; // seconds, with those of its children
	waiting: number;
	children: Frame[];
}

/** A CHANGE of "earshot what --json" or "earshot diff --json". */
interface Change {
	type: string;
	source: string;
	detail: string | null;
	change: string;
	unit: "per_second" | "seconds" | "bytes" | "share" | "quality";
	before: number;
	after: number;
	note: string;
	at: number;
	summary: string;
}

interface Incident {
	start: number;
	end: number;
	summary: string;
	repeats: number;
	ongoing: boolean;
	causes: Change[];
}

/** An effect, for the legend. */
interface Sound {
	effect: string;
	description: string; // "a short metallic knock"
	/** Plays a few seconds of it alone, in this browser only. Settles when they are over. */
	hear(signal: AbortSignal): Promise<void>;
}

/** Plays what is past. Its times are the take's, whatever the speed. */
interface Player {
	readonly isPlaying: boolean;
	readonly time: number;
	seek(time: number): void;
	/** From time on, and pauses at until. Rejects with a sentence for the reader. */
	play(until?: number): Promise<void>;
	pause(): void;
}

/** One input of a report, or all that a live server remembers. */
interface Take {
	name: string;
	from: number;
	to: number; // follows the present, if it is live
	types: Lane[]; // the busiest first
	incidents: Incident[]; // the most serious first
	profile: string; // a sentence on where the time went, or empty
	warnings: string[]; // sentences: what was odd, unseen or left out
	gaps: { from: number; to: number }[]; // when nobody listened
	sounds: Sound[];
	player: Player | null;
	/** Milliseconds since 1970, shifted so that UTC's fields give the time of day that "earshot what" prints; or null. */
	clock(time: number): number | null;
	/** At once, with the finest data at hand: from about nBins / 8 to 2 * nBins bins. onChange follows if finer ones come. */
	bins(lane: Lane, from: number, to: number, nBins: number): Bins;
	spread(lane: Lane, from: number, to: number): Promise<Spread>;
	/** Null if no stacks were sampled then. */
	flame(from: number, to: number): Promise<Frame | null>;
	/** The view sets it. The supply calls it whenever anything here, the player's state included, has changed. */
	onChange: () => void;
}

/** "earshot diff --json". */
interface Comparison {
	causes: Change[];
	functions: {
		source: string;
		state: string;
		function: string | null;
		file: string | null;
		line: number | null;
		peer: string | null;
		seconds: [number, number];
	}[];
	unseen: string[];
}

interface ReportFile {
	takes: Take[]; // one, or before and after
	comparison: Comparison | null;
	/** Settles once the whole file is read: with a sentence if it is cut short, or else empty. */
	damage: Promise<string>;
}

interface Channel {
	name: string; // empty for the master
	db: number; // -Infinity to +12
	mute: boolean;
	solo: boolean;
	level: number; // the recent peak, 0 to 1
}

/** The live mix. Each order settles with a sentence that says what was done, or rejects with the server's reason. */
interface Mix {
	master: Channel;
	effects: Channel[];
	preset: string;
	presets: string[];
	isMuted(lane: Lane): boolean;
	isSoloed(lane: Lane): boolean;
	toggle(lane: Lane, control: "mute" | "solo"): Promise<string>; // a type or a source
	remap(lane: Lane, effect: string): Promise<string>;
	restore(): Promise<string>; // nothing is muted or soloed
	setChannel(channel: Channel, control: "db" | "mute" | "solo", value: number | boolean): Promise<string>;
	loadPreset(name: string): Promise<string>;
	savePreset(name: string): Promise<string>;
}

/** The master, as it plays. */
interface Listener {
	/** "interrupted" if the browser has suspended the sound. */
	readonly state: "off" | "on" | "interrupted";
	/** Call it from a press. */
	start(): Promise<void>;
	stop(): void;
	/** Silences it here while something past is played. */
	setDucked(isDucked: boolean): void;
}

/** The page's line to its server. It reconnects by itself. */
interface Connection {
	/** "refused" if the server is there and no longer takes this link. */
	readonly state: "connecting" | "connected" | "lost" | "refused";
	readonly mayControl: boolean;
	readonly listener: Listener;
	/** Asks for a path that is relative to the page, with the token. Rejects with the server's sentence unless it is a 200. */
	request(path: string, init?: RequestInit): Promise<Response>;
	/** Its own state, or the listener's. */
	onChange: () => void;
	/** What web_server_broadcast() sent. */
	onMessage: (message: unknown) => void;
}

interface Live {
	connection: Connection;
	take: Take;
	mix: Mix;
	/** The incidents of the last seconds, as "earshot what --since" gives them. */
	explain(seconds: number): Promise<Incident[]>;
	/** Hands the browser a file to keep. */
	save(kind: "report" | "recording", from: number, to: number): Promise<void>;
}
