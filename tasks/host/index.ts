export {
  Host,
  type HostOptions,
  type HostRunOptions,
  type HostWriteOptions,
} from './system/host.js';
export type { FileInfo, FileType, ProgramResult } from './system/machine.js';
export type { Account } from './accounts/database.js';
export type { FileMode } from './files/modes.js';

export { Archive } from './trees/archive.js';
export { Certificate } from './pki/certificate.js';
export { Command } from './services/commands/command.js';
export { Directory } from './files/directory.js';
export { DropIn } from './services/drop-in.js';
export { File } from './files/file.js';
export { Group } from './accounts/group.js';
export { Keypair } from './pki/keypair.js';
export { Line } from './lines/line.js';
export { Package } from './packages/package.js';
export { Repository } from './packages/repositories/repository.js';
export { Service } from './services/service.js';
export { Symlink } from './files/symlink.js';
export { Tree } from './trees/tree.js';
export { User } from './accounts/user.js';
