permit (principal, action, resource);

// Amounts are in cents, because Cedar has no fractions.
forbid (principal, action == Action::"issue_refund", resource)
when { context.session.cents > 20000 }
unless { context.session.approved };
