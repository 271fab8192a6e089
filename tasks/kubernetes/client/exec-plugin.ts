// Runs a credential plugin by the protocol of client.authentication.k8s.io.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { TrueupError } from '../../../src/index.js';
import { supervise } from '../../processes.js';
import { readPem, type Cluster, type ExecConfig } from './kubeconfig-file.js';
import { valueAt, type Json } from './plain-data.js';

function clusterInfo(cluster: Cluster): Json {
  const authority = readPem(cluster.ca);
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTlsVerify || undefined,
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster.disableCompression || undefined,
    config: cluster.pluginConfig ?? null,
  };
}

/** Resolves to the `status` that it prints. No error quotes its arguments or its output. */
export async function runPlugin(
  config: ExecConfig,
  cluster: Cluster,
  signal: AbortSignal,
): Promise<unknown> {
  const { apiVersion, command, args, env, interactiveMode, installHint } = config;
  signal.throwIfAborted();
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) {
    throw new TrueupError('CONNECTION_FAILED', 'its plugin needs a terminal on standard input.', {
      hint: 'Run this at a terminal and without -f -, or set its interactiveMode to IfAvailable.',
    });
  }
  const spec = { ...(config.provideClusterInfo && { cluster: clusterInfo(cluster) }), interactive };
  const info = JSON.stringify({ kind: 'ExecCredential', apiVersion, spec });
  // It stays in this process group, and shares the terminal, since it may prompt or show a link.
  const child = spawn(command, args, {
    env: { ...process.env, TRUEUP_KEY: undefined, ...env, KUBERNETES_EXEC_INFO: info },
    stdio: [
      interactive ? 'inherit' : 'ignore',
      'pipe',
      interactive || isatty(2) ? 'inherit' : 'pipe',
    ],
  });
  supervise(child, { detached: false, signal });
  const [output, errors] = await Promise.all([
    child.stdout ? text(child.stdout) : '',
    child.stderr ? text(child.stderr) : '',
    once(child, 'close').catch(({ message, code }: NodeJS.ErrnoException) => {
      if (code !== 'ENOENT') throw new Error(message);
      throw new TrueupError('CONNECTION_FAILED', `its plugin ${command} is not there (ENOENT).`, {
        hint: installHint?.trim() ?? 'Install it, or correct its command in the kubeconfig.',
      });
    }),
  ]);
  if (child.exitCode !== 0) {
    const ending = child.exitCode ? `exited with ${child.exitCode}` : 'was killed';
    throw new Error(
      errors.trim() || `its plugin ${ending}${child.stderr ? ', and printed no reason' : ''}`,
    );
  }
  const status = valueAt(parseOutput(output), 'status');
  if (!status) throw new Error('its plugin printed no credentials');
  return status;
}

function parseOutput(output: string): unknown {
  try {
    return JSON.parse(output);
  } catch {
    // The parser's error quotes the text, which may be a token.
    throw new Error('its plugin did not print JSON');
  }
}
