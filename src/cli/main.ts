#!/usr/bin/env node
import { exitWhenFlushed } from './exit.js';
import { runProgram } from './program.js';

await exitWhenFlushed(await runProgram(process.argv));
