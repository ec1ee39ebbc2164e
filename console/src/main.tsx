// Kept small, so that the gateway is already at work on the page's data while the rest of the code is compiled.
import { readAhead } from './api/ahead.js';
import { applyTheme, savedTheme } from './shell/theme.js';
import './styles/index.css';

applyTheme(savedTheme());
void import('./app.js');
readAhead();
