from bandits_jax.cli.main import main

main()
