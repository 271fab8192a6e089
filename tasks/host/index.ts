export { Host, type HostOptions } from './system/host.js';
export type { Account } from './accounts/database.js';
export type { FileMode } from './files/modes.js';

export { Archive } from './files/archive.js';
export { Certificate } from './pki/certificate.js';
export { Command } from './services/command.js';
export { Directory } from './files/directory.js';
export { File } from './files/file.js';
export { Group } from './accounts/group.js';
export { Keypair } from './pki/keypair.js';
export { Line } from './files/line.js';
export { Package } from './packages/package.js';
export { Service } from './services/service.js';
export { Symlink } from './files/symlink.js';
export { User } from './accounts/user.js';
