"""`sca drain`: discover, queue, analyse, report."""
