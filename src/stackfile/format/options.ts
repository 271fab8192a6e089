/** The options of `readStackFile`. */
export interface ReadStackOptions {
  /** Values for the file's variables, as `--var` gives them. They win over `varFiles`. */
  readonly vars?: Readonly<Record<string, string>>;
  /** YAML or JSON files of values. A later one wins. */
  readonly varFiles?: readonly string[];
  /** Where `$env` looks. The default is `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Called with the absolute path of each file and folder that the stack comes from, before it is read. */
  readonly onRead?: (path: string) => void;
}

/** The options of `formatStackFile`. */
export interface FormatStackOptions {
  /** The default is `yaml`. */
  readonly syntax?: 'yaml' | 'json';
  /** The folder in which the text will be saved, for relative paths. The default is the working directory. */
  readonly directory?: string;
  /**
   * Names the environment variable from which the file is to read the secret at a path of a task,
   * or of an output (where `task` is undefined). Without a name, such a secret is refused.
   */
  readonly envName?: (task: string | undefined, path: string) => string | undefined;
}
