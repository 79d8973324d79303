#!/usr/bin/env node
import './check-node.js';

import('../../dist/cli.js');
