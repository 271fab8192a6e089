/** The fields that say what is run. */
export const INPUTS = ['argv', 'shell', 'cwd', 'env', 'user', 'stdin'] as const;
