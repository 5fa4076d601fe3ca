from types import SimpleNamespace

K = SimpleNamespace(
    rule=0.5,
    free=0.0,
    longer=0.3,
    finalists=12,
    soft=0.2,
    lines=24,
    power=1,
    edge=0.02,
    price=0.4,
    ridge=0.3,
    rridge=10.0,
    effort=2000,
    passes=1,
)
