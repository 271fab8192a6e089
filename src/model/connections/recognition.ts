// For systems that do not show every user the same ID, as a cluster hides its own from most.

/** The key of the `Connection` hook that tells whether a recorded target is the one it reaches. */
export const RECOGNIZE_TARGET: unique symbol = Symbol.for('trueup.recognizeTarget');

/** A target as an inventory or a saved plan has it. */
export interface RecordedTarget {
  readonly id: string;
  /** What its users could see of it. Missing if a release without traits recorded it. */
  readonly traits?: Readonly<Record<string, string>> | undefined;
}

/** An object that an inventory has on some target. */
export interface ObjectOnTarget {
  /** What `Task.locate` returned. */
  readonly address?: string | undefined;
  readonly id?: string | number | undefined;
}

/** Knows the system that a connection reaches, under whichever ID it was recorded. */
export interface TargetRecognizer {
  /** What this user can see of the system. It is stored, so it must hold no secret. */
  readonly traits: Readonly<Record<string, string>>;
  /** Whether that is this system. Undefined if the traits prove neither. */
  matches(recorded: RecordedTarget): boolean | undefined;
  /** Whether one of these very objects is here. Their IDs have to be unique across systems. */
  holdsAny(objects: readonly ObjectOnTarget[]): Promise<boolean>;
}
